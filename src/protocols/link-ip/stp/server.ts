import { beaconServer } from '../../../kit/beacon/server.ts';
import { stp } from './beacon.ts';

export default beaconServer(stp);
