// A small app on the Vercel AI SDK. It takes its provider from the environment, and summarises its own history.
import { createRequire } from "node:module";

const [tools, name, ...turns] = process.argv.slice(2);
const require = createRequire(`${tools}/`);
const { generateText, streamText } = require("ai");
const model = require(`@ai-sdk/${name}`)[name]("m");
const settings = { model, maxRetries: 0, maxOutputTokens: 100 };

let messages = [];
for (const content of turns) {
  if (messages.length >= 4) {
    const transcript = messages.map((message) => `${message.role}: ${message.content}`).join("\n");
    const { text } = await generateText({ ...settings, prompt: `Summarize this conversation.\n\n${transcript}` });
    messages = [{ role: "user", content: `Summary of the conversation so far:\n${text}` }];
  }
  messages.push({ role: "user", content });
  messages.push({ role: "assistant", content: await streamText({ ...settings, messages }).text });
}
