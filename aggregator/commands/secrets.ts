// Masking, for what launcher/ and slurm/ print and store.
export { findSecrets, maskCommand, maskText, maskVariable, maskVariables, type Span } from '../base/secrets.ts';
export { maskSlurmView } from '../model/attachment.ts';
