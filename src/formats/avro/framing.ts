export const FRAME_BYTES = 5;

/** Undefined unless the bytes start with a zero and a four-byte schema id. */
export function schemaIdOf(message: Buffer): number | undefined {
  return message.length >= FRAME_BYTES && message[0] === 0 ? message.readUInt32BE(1) : undefined;
}

export function frame(schemaId: number, payload: Buffer): Buffer {
  const message = Buffer.allocUnsafe(FRAME_BYTES + payload.length);
  message[0] = 0;
  message.writeUInt32BE(schemaId, 1);
  payload.copy(message, FRAME_BYTES);
  return message;
}
