/** A failure that the user can mend. Its message is one line that names the cause and the way out. */
export abstract class UserError extends Error {
  abstract readonly exitStatus: number;
}

/** Input that cannot be read. */
export class InputError extends UserError {
  readonly exitStatus = 1;
}

/** A wrong call. */
export class UsageError extends UserError {
  readonly exitStatus = 2;
}
