function transform(event) {
  return {
    body: { type: event.type, data: event.data },
    headers: { "X-Topic": event.type },
  };
}
