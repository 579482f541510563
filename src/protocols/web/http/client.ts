import { httpOrigin } from '../../../kit/to-http.ts';
import { webClient } from '../../../kit/web/client.ts';

export default webClient(httpOrigin);
