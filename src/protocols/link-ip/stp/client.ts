import { beaconClient } from '../../../kit/beacon/client.ts';
import { stp } from './beacon.ts';

export default beaconClient(stp);
