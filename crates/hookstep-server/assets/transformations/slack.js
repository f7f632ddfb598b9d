// For the URL of an incoming webhook in Slack.
function transform(event) {
  // Escaped, so that an event's text cannot mention anyone.
  const safe = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
  const about = event.object ? ` ${event.object.type} ${event.object.id}` : "";
  const data = JSON.stringify(event.data, null, 2).slice(0, 2500).replaceAll("`", "'");
  return { body: { text: safe(`*${event.type}*${about}\n\`\`\`${data}\`\`\``) } };
}
