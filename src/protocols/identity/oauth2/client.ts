import { defineOAuthClient } from '../../../kit/oauth/client.ts';

export default defineOAuthClient({ isOpenId: false });
