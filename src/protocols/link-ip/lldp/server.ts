import { beaconServer } from '../../../kit/beacon/server.ts';
import { lldp } from './beacon.ts';

export default beaconServer(lldp);
