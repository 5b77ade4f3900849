/** Browsers ignore the options, which are those of `ws`. */
declare const Socket: new (url: string | URL, protocols: string[], options: object) => WebSocket;
export default Socket;
