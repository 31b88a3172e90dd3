const MEBIBYTE = 1024 * 1024;

/** The largest message or line that is decoded. */
export const MAX_INPUT_BYTES: number = 4 * MEBIBYTE;

/** The largest message that Cupel's topics accept: a state entry can hold a few rows of the largest input. */
export const MAX_OUTPUT_BYTES: number = 32 * MEBIBYTE;

/** How deep arrays and objects may nest in one value. */
export const MAX_NESTING_DEPTH = 64;

/** The most digits that a number may have when written without an exponent. */
export const MAX_NUMBER_DIGITS = 1000;
