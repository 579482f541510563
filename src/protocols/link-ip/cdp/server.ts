import { beaconServer } from '../../../kit/beacon/server.ts';
import { cdp } from './beacon.ts';

export default beaconServer(cdp);
