/** What has crossed a connection, counted as the link sees it. */
export interface Traffic {
  bytesSent: number;
  bytesReceived: number;
  packetsSent: number;
  packetsReceived: number;
  /** Frames left out because too much was unacknowledged. */
  skippedFrames: number;
}

export function noTraffic(): Traffic {
  return { bytesSent: 0, bytesReceived: 0, packetsSent: 0, packetsReceived: 0, skippedFrames: 0 };
}
