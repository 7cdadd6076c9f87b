// The pass before the plan, for jobs of many traces: what each says of itself.
import type { FilePart } from '../../model/job.ts';
import { surveyEach } from '../../read/survey.ts';

export const tracesPerSurvey = 250;

export const surveyTraces = (_: unknown, traces: FilePart[], task: number): ReturnType<typeof surveyEach> =>
  surveyEach(traces.slice(task * tracesPerSurvey, (task + 1) * tracesPerSurvey));
