// For the URL of a channel's webhook in Discord, which takes 2,000 characters.
function transform(event) {
  const about = event.object ? ` ${event.object.type} ${event.object.id}` : "";
  const data = JSON.stringify(event.data, null, 2).slice(0, 1200).replaceAll("`", "'");
  const content = `**${event.type}**${about.slice(0, 500)}\n\`\`\`json\n${data}\n\`\`\``;
  return { body: { content, allowed_mentions: { parse: [] } } };
}
