import { webServer } from '../../../kit/web/server.ts';

export default webServer({ curlFlags: (isSecure) => [isSecure ? '--http2' : '--http2-prior-knowledge'] });
