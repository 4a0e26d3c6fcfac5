// The lead's own model, at any OpenAI-compatible endpoint. planlang never hears of it.
export type Message = { role: "system" | "user" | "assistant"; content: string };
export type Model = (messages: Message[]) => Promise<string>;

type Completion = { choices?: { message?: { content?: string }; finish_reason?: string }[] };

export function chatModel(baseUrl: string, name: string, key?: string): Model {
  return async (messages) => {
    const response = await fetch(`${baseUrl.replace(/\/+$/, "")}/chat/completions`, {
      method: "POST",
      headers: { "content-type": "application/json", ...(key && { authorization: `Bearer ${key}` }) },
      body: JSON.stringify({ model: name, messages }),
    });
    // The body is not shown, since some endpoints echo the key in it.
    if (!response.ok) throw new Error(`the endpoint of ${name} answered ${response.status} ${response.statusText}`);
    const choice = ((await response.json()) as Completion).choices?.[0];
    // A plan that is cut off may still parse, and would do half the job.
    if (choice?.finish_reason === "length") throw new Error(`the reply of ${name} was cut off`);
    if (!choice?.message?.content) throw new Error(`${name} gave no text`);
    return choice.message.content;
  };
}
