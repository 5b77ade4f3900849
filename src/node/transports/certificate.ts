import { createPrivateKey, X509Certificate } from "node:crypto";
import { createSecureContext, type TlsOptions } from "node:tls";
import { explain, SyncError } from "../../errors.js";

/** Node would start with some of these faults, and then fail every handshake. */
export function checkCertificate(tls: TlsOptions): void {
  const { cert, key, passphrase } = tls;
  try {
    if (!(cert && key) && !tls.pfx && !tls.SNICallback) throw new Error("it has no key and cert");
    createSecureContext(tls);
    if (!cert || !key || Array.isArray(cert) || Array.isArray(key)) return;
    const parsed = new X509Certificate(cert);
    if (!parsed.checkPrivateKey(createPrivateKey({ key, passphrase }))) throw new Error("the key is another's");
    if (Date.parse(parsed.validTo) < Date.now()) throw new Error(`it expired on ${parsed.validTo}`);
  } catch (cause) {
    const advice = "tls takes the contents of a certificate and its key, in PEM";
    throw new SyncError("listen-failed", `Could not use the certificate: ${explain(cause)}. ${advice}`, { cause });
  }
}
