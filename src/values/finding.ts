/** One entry of `sys_dq_messages`. */
export interface Finding {
  readonly error_code: string;
  readonly error_message: string;
  /** `quarantine` is a warning whose record is also copied to quarantine. */
  readonly error_severity: "warning" | "quarantine" | "fatal";
  readonly affected_fields: readonly string[];
}

export const NO_FINDINGS: readonly Finding[] = [];

export function fatalFinding(code: string, message: string, fields: readonly string[] = []): Finding {
  return { error_code: code, error_message: message, error_severity: "fatal", affected_fields: fields };
}

export function warningFinding(code: string, message: string, fields: readonly string[] = []): Finding {
  return { error_code: code, error_message: message, error_severity: "warning", affected_fields: fields };
}

export function hasFatal(findings: readonly Finding[]): boolean {
  return findings.some((finding) => finding.error_severity === "fatal");
}

/** `sys_dq_status`: 0 passed, 1 warning, 2 fatal. */
export function statusOf(findings: readonly Finding[]): 0 | 1 | 2 {
  if (findings.length === 0) {
    return 0;
  }
  return hasFatal(findings) ? 2 : 1;
}
