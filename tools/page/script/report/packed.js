// Reads the lists of integers that html_packed.c writes.

const PACKED_ALPHABET = 'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/';
const PACKED_DIGITS = Uint8Array.from({ length: 128 },
  (_, code) => PACKED_ALPHABET.indexOf(String.fromCharCode(code)));
const PACKED_BASE = 32;

export class PackedNumbers {
  /** @param {string} text */
  constructor(text) {
    this.text = text;
    this.position = 0;
  }

  /** Bit operators would cut a number to 32 bits, so this multiplies. */
  next() {
    let number = 0;
    for (let scale = 1; ; scale *= PACKED_BASE) {
      const digit = PACKED_DIGITS[this.text.charCodeAt(this.position++)];
      number += (digit & (PACKED_BASE - 1)) * scale;
      if (!(digit & PACKED_BASE)) return number;
    }
  }

  /** The sign is read from the first digit, since a large number loses its lowest bit. */
  nextSigned() {
    const isNegative = PACKED_DIGITS[this.text.charCodeAt(this.position)] & 1;
    const half = Math.floor(this.next() / 2);
    return isNegative ? -half - 1 : half;
  }
}
