import { defineProvider } from '../../../kit/oauth/provider.ts';

export default defineProvider({ isOpenId: false });
