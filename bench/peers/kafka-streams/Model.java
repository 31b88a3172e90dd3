import com.fasterxml.jackson.annotation.JsonUnwrapped;
import java.util.List;

/** The messages and the state. Jackson writes the members' names in snake case. */
final class Model {
  record Customer(
      long id, String name, String email, String city, String country, String plan,
      double balance, int logins, boolean isActive, String updatedAt) {}

  record Source(long tsUs) {}

  record Envelope(Customer before, Customer after, Source source, String op) {}

  /** How one record arrived. */
  record Arrival(String id, String receivedAt, String validatedAt, String jobId) {}

  /**
   * All that is kept of a key: its latest record and its open version. Only a delete's row differs from the known
   * row, and there is no version until the key has had a row.
   */
  record KeyState(Customer known, Customer deleted, String hash, String modifiedAt, Arrival latest, Arrival version) {}

  sealed interface RowKey {
    long id();
  }

  record BronzeKey(long id, String sysRecordId) implements RowKey {}

  record SilverKey(long id, String sysVersionId) implements RowKey {}

  record SharedColumns(
      boolean sysIsLatestVersion, boolean sysIsDeleted, String sysModifiedAt, String sysReceivedAt,
      String sysValidateAt, String sysJobId, String sysSourceName, String sysSourceFileName,
      int sysDqStatus, List<String> sysDqMessages) {}

  record BronzeRow(
      @JsonUnwrapped Customer customer, @JsonUnwrapped SharedColumns shared,
      boolean sysIsDuplicate, String sysHashKey, String sysRecordId) {}

  record SilverRow(
      @JsonUnwrapped Customer customer, @JsonUnwrapped SharedColumns shared,
      String sysValidFrom, String sysValidUntil, String sysVersionId) {}
}
