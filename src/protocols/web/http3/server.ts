import { webServer } from '../../../kit/web/server.ts';
import { HTTP3 } from '../../../transport/http3-part.ts';

export default webServer({ http3: HTTP3, curlFlags: () => ['-i'] });
