/** Whether a switch's variable says yes, in any of rocprofv3's spellings. */
export function isOn(value: string | undefined): boolean {
  return /^(1|y|yes|t|true|on)$/i.test(value ?? '');
}
