import { fork } from "node:child_process";
import { once } from "node:events";

const FLAG = "--partner";

/** Whether this process is the second one of a benchmark that needs both ends of a socket. */
export const isPartner = process.argv[2] === FLAG;

export interface Partner<Question, Answer> {
  /** One question at a time. */
  ask(question: Question): Promise<Answer>;
  stop(): Promise<void>;
}

/** Runs this same program again, with `isPartner` set. */
export function startPartner<Question extends string | object, Answer>(): Partner<Question, Answer> {
  const execArgv = process.execArgv.map((flag) => flag.replace(/\.cpuprofile$/, "-partner.cpuprofile"));
  const child = fork(process.argv[1], [FLAG], { execArgv });
  child.on("exit", (code, signal) => {
    if (code !== 0) throw new Error(`The partner process failed (${signal ?? `exit code ${code}`})`);
  });
  return {
    async ask(question: Question): Promise<Answer> {
      child.send(question);
      return (await once(child, "message"))[0];
    },
    async stop(): Promise<void> {
      child.disconnect();
      await once(child, "exit");
    },
  };
}

/** The partner's end. It exits with the process that started it, however that ends. */
export function answerQuestions<Question, Answer>(answer: (question: Question) => Answer | Promise<Answer>): void {
  process.on("message", async (question) => process.send?.(await answer(question as Question)));
  process.on("disconnect", () => process.exit());
}
