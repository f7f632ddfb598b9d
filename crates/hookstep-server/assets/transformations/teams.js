// For the URL of a workflow in Microsoft Teams that posts a card when a webhook request is received.
function transform(event) {
  const about = event.object ? ` ${event.object.type} ${event.object.id}` : "";
  const data = JSON.stringify(event.data, null, 2).slice(0, 5000);
  // A TextRun is never read as Markdown.
  const block = (run) => ({ type: "RichTextBlock", inlines: [{ type: "TextRun", ...run }] });
  const content = {
    type: "AdaptiveCard",
    version: "1.4",
    body: [block({ text: event.type + about, weight: "Bolder" }), block({ text: data, fontType: "Monospace" })],
  };
  return { body: { type: "message", attachments: [{ contentType: "application/vnd.microsoft.card.adaptive", content }] } };
}
