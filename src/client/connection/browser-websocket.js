// The `#websocket` import is this file in browsers and the `ws` package in Node, which has no WebSocket before 22.
export default globalThis.WebSocket;
