import { webServer } from '../../../kit/web/server.ts';

export default webServer();
