// How the files of an output folder are told apart.

export const traceSuffix = '.rhpc.zst';
export const bundleSuffix = '.tar';
/** A node's stand-in for the traces that it stages, which is replaced as they grow. */
export const snapshotSuffix = '.snapshot.tar';
/** Facts kept beside the traces: see `Attachment`. */
export const attachmentSuffix = '.rhpc.json';
/** A line for each task of a step that made no event. */
export const plainStepsSuffix = '.rhpc.jsonl';
/** A folder that holds this file is a report, and is read as input only when it is named. */
export const reportMarker = '.rocprof-hpc-report';
