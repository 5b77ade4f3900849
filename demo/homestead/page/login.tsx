import { type ReactNode, useState } from "react";
import { NAME_LENGTH } from "../shared/farmer.js";
import { Icon } from "./art/sprites.js";

type Failure = { code: string; message: string };

/** The library's messages are for developers, so only the game's own refusals are shown as they are. */
function explain({ code, message }: Failure): string {
  if (code === "login-refused") return message;
  if (code === "replaced") return "You are playing in another tab.";
  return "The valley cannot be reached. Try again in a moment.";
}

export function Login(props: { name: string; error?: Failure | null; onEnter(name: string): void }): ReactNode {
  const [name, setName] = useState(props.name);
  return (
    <form
      id="login"
      className="card"
      onSubmit={(event) => {
        event.preventDefault();
        props.onEnter(name.trim());
      }}
    >
      <div>
        {["tree", "cottage", "wheat", "windmill"].map((each) => (
          <Icon key={each} name={each} />
        ))}
      </div>
      <h1>Homestead</h1>
      <label>
        Your name
        <input value={name} maxLength={NAME_LENGTH} required onChange={(event) => setName(event.target.value)} />
      </label>
      <button type="submit">Enter the valley</button>
      <p role="alert">{props.error ? explain(props.error) : "This browser keeps the key to your name."}</p>
    </form>
  );
}
