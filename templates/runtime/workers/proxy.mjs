// Makes `fetch` use HTTP_PROXY, HTTPS_PROXY and NO_PROXY, which it ignores on Node 20 and 22.
import { EnvHttpProxyAgent, setGlobalDispatcher } from "undici";

setGlobalDispatcher(new EnvHttpProxyAgent());
