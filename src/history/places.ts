import { sortableInteger } from "../values/sortable.js";

// An arrival begins with a time since 1970, and a load's place with one since the year 1, as a file's date may be older.
// A flow that has places of both kinds must put them on one scale.

const EPOCH_OFFSET_MS = 62_135_596_800_000;
const LOAD_SCALE_EPOCH: string = sortableInteger(EPOCH_OFFSET_MS);

/** `timeMs` is the date in the load's name, or where names have none, the time of its arrival. */
export function loadPlace(timeMs: number, arrival: string): string {
  return sortableInteger(Math.max(0, timeMs + EPOCH_OFFSET_MS)) + arrival;
}

export function arrivalAmongLoads(arrival: string): string {
  return loadPlace(splitTime(arrival).timeMs, arrival);
}

export function loadAmongArrivals(place: string): string {
  const { timeMs, rest: arrival } = splitTime(place);
  const time = sortableInteger(Math.max(0, timeMs - EPOCH_OFFSET_MS));
  return arrival.startsWith(time) ? arrival : time + arrival;
}

/** The place of an arrival, on the scale of another arrival's place. */
export function arrivalBeside(otherPlace: string, arrival: string): string {
  return otherPlace >= LOAD_SCALE_EPOCH ? arrivalAmongLoads(arrival) : arrival;
}

function splitTime(text: string): { timeMs: number; rest: string } {
  const end = 1 + text.charCodeAt(0) - 0x60;
  return { timeMs: Number.parseInt(text.slice(1, end), 32), rest: text.slice(end) };
}
