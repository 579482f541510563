import { beaconClient } from '../../../kit/beacon/client.ts';
import { cdp } from './beacon.ts';

export default beaconClient(cdp);
