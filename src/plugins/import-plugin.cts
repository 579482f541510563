// This stays outside the command's bundle, whose scripts cannot call import().
const { register }: typeof import('node:module') = require('node:module');
const { pathToFileURL }: typeof import('node:url') = require('node:url');

register('./resolve-netget.js', pathToFileURL(__filename));

module.exports = (url: string): Promise<object> => import(url);
