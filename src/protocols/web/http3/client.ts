import { clientTls } from '../../../kit/tls-params.ts';
import { originLimits } from '../../../kit/to-http.ts';
import { webClient } from '../../../kit/web/client.ts';
import { connectHttp3 } from '../../../transport/http3.ts';
import { HTTP3 } from '../../../transport/http3-part.ts';
import { StreamOrigin } from '../../../transport/stream-origin.ts';

export default webClient((link, target) => {
  const dial = (): ReturnType<typeof connectHttp3> => connectHttp3(target, clientTls(link.params), link.signal);
  return new StreamOrigin('HTTP/3.0', 'https', dial, originLimits(link));
}, HTTP3);
