/** Tells of progress. A model's text may hold control characters, which a terminal would obey. */
export function tell(text: string): void {
  console.error(text.replace(/[^\P{Cc}\n\t]|\p{Bidi_Control}/gu, "\ufffd"));
}
