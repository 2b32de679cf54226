// What the page and the server say to each other. `web/answers.py` and `annotation/actions.py` are the other side.

type Point = [x: number, y: number];
type Ring = Point[];
type State = "new" | "boxed" | "scribbled" | "accepted" | "changed" | "empty" | "confirmed" | "corrected" | "rejected";

/** A photo or frame, as the grid knows it. */
interface Item {
  key: string;
  name: string;
  version: string;
  serial: number;
  stamp: string;
  state: State;
  score: number | null;
  doubt: number | null;
  kinds: string[];
  camera: string | null;
  burst: string | null;
  taken: string | null;
  fault: string | null;
}

/** An object, in its photo's pixels. */
interface Outline {
  rings: Ring[];
  box: [number, number, number, number];
  point: Point;
  kind: string | null;
  score: number | null;
  candidate: boolean;
}

interface Drawing {
  width: number;
  height: number;
  outlines: Outline[];
}

/** A photo as the editor shows it. */
interface View extends Drawing {
  item: Item;
  model: string | null;
  threshold: number;
  boxes: Pick<Outline, "box" | "kind">[];
  strokes: { object: Ring[]; background: Ring[] };
  can_redo: boolean;
}

interface Stroke {
  name: "stroke" | "paint" | "box"; // a box has two points, its opposite corners
  label: number;
  width: number;
  points: Point[];
}

/** What the user does to a photo. */
type Change =
  | Stroke
  | { name: "accept" | "empty" | "clear" | "redo" }
  | { name: "undo"; of?: string }
  | { name: "kind"; kind: string; at?: Point }
  | { name: "toggle"; at: Point }
  | { name: "restore"; revision: number };

/** A change, tied to what the user saw. */
interface Action {
  id: string;
  key: string;
  version: string;
  model: string | null;
  threshold: number;
  show: boolean;
  change: Change;
}

interface Outcome {
  item: Item | null;
  view: View | null;
  refusal: string | null;
}

interface Revision {
  time: string | null;
  action: string;
  state: State;
}

interface Progress {
  state: "idle" | "running" | "done" | "failed" | "cancelled" | "interrupted";
  fraction: number;
  message: string;
}

interface Tally {
  right: number;
  found: number;
  false_alarms: number;
  iou: number | null;
}

interface Comparison {
  old_model: string;
  with_objects: number;
  empty: number;
  old: Tally;
  new: Tally;
  sentence: string;
}

interface Run {
  name: string;
  command: string;
  comparison: Comparison | null;
}

/** All that changes without the user's doing. */
interface Status {
  threshold: number;
  kinds: string[];
  model: { id: string | null; path: string; effort: string; efforts: string[]; choices: Record<string, string> };
  training: Progress;
  run: Run | null;
  copying: Progress;
  predicting: Progress;
  notices: string[];
}

interface News {
  listing: string;
  serial: number;
  items: Item[];
  status: Status;
}

interface Folder {
  id: string;
  reviewing: boolean;
  name: string;
}

interface Sample {
  population: number;
  keys: string[];
  checked: number;
  missed: number;
  summary: string;
  methods: string | null;
}
