/** What the network panel sets. Each name is the id of a control in index.html. */
export const settings = {
  latencyMs: 0,
  jitterMs: 0,
  lossPercent: 0,
  datagrams: true,
  prediction: true,
  interpolation: true,
  reckoning: true,
  compensation: true,
  ghost: true,
};
