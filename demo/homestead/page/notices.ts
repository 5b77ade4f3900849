import { useCallback, useEffect, useState } from "react";
import { Refusal } from "synchronisable";

/** Takes what a call returned, and tells the player if it fails. */
export type Attempt = (call: unknown) => void;

const NOTICE_MS = 2500;

export function useNotice(): [text: string | undefined, attempt: Attempt] {
  // An object, so that the same text again restarts the timer.
  const [notice, setNotice] = useState<{ text: string }>();
  useEffect(() => {
    const timer = notice && setTimeout(() => setNotice(undefined), NOTICE_MS);
    return () => clearTimeout(timer);
  }, [notice]);

  // A call's method is declared `void`, but on a page it returns a promise.
  const attempt = useCallback((call: unknown): void => {
    Promise.resolve(call).catch((error) =>
      setNotice({ text: error instanceof Refusal ? error.message : "That may not have worked" }),
    );
  }, []);
  return [notice?.text, attempt];
}
