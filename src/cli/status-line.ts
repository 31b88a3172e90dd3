const ERASE_LINE = "\r\x1b[2K";

/** The last line of standard error, which is redrawn in place while log lines scroll by above it. */
class StatusLine {
  private text = "";

  get isAvailable(): boolean {
    return process.stderr.isTTY && process.env.TERM !== "dumb";
  }

  /** Empty text removes the line. */
  show(text: string): void {
    const fitting = text.slice(0, (process.stderr.columns || 80) - 1);
    if (fitting !== this.text) {
      this.text = fitting;
      process.stderr.write(ERASE_LINE + fitting);
    }
  }

  writeAbove(lines: string): void {
    process.stderr.write(this.text === "" ? lines : ERASE_LINE + lines + this.text);
  }
}

export const statusLine: StatusLine = new StatusLine();
