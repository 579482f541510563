import { beaconClient } from '../../../kit/beacon/client.ts';
import { lldp } from './beacon.ts';

export default beaconClient(lldp);
