// Uses a server through Arrow's JDBC driver. Prints a line for each answer that is wrong.
import java.lang.reflect.Method;
import java.math.BigDecimal;
import java.sql.*;
import java.util.concurrent.Callable;

public class Jdbc {
  interface Binding {
    void set(PreparedStatement statement) throws SQLException;
  }

  static Connection db;

  static void expect(String what, String wanted, Callable<Object> step) {
    Object got;
    try {
      got = step.call();
      if (got instanceof ResultSet rows) got = rows.next() ? rows.getObject(1) : null;
    } catch (Exception error) {
      got = error;
    }
    if (!wanted.equals("" + got)) System.out.println(what + ": expected " + wanted + ", got " + got);
  }

  static void query(String sql, String wanted, Binding binding) {
    expect(sql, wanted, () -> {
      var statement = db.prepareStatement(sql);
      binding.set(statement);
      return statement.executeQuery();
    });
  }

  static void values() {
    var made = Timestamp.valueOf("2020-01-01 10:00:00.123");
    query("SELECT state FROM u", "paid", s -> {});
    query("SELECT [state] FROM u", "[\"paid\"]", s -> {});
    query("SELECT price FROM u WHERE state = ?", "1.50", s -> s.setString(1, "paid"));
    query("SELECT made::TEXT FROM u WHERE made = ?", made.toString(), s -> s.setTimestamp(1, made));
    query("SELECT count(*) FROM u WHERE zoned = ?", "1", s -> s.setTimestamp(1, made));
    query("SELECT count(*) FROM u WHERE hour = ?", "1", s -> s.setTime(1, Time.valueOf("10:00:00")));
    query("SELECT count(*) FROM u WHERE made::DATE = ?", "1", s -> s.setDate(1, Date.valueOf("2020-01-01")));
    query("SELECT count(*) FROM u WHERE small = ?", "0", s -> s.setInt(1, 300));
    query("SELECT count(*) FROM u HAVING sum(small) = ?", "1", s -> s.setInt(1, 44));
    query("SELECT round(1.26::DOUBLE, ?)", "1.3", s -> s.setInt(1, 1));
    query("SELECT ?", "text", s -> s.setString(1, "text"));
    query("SELECT count(*) FROM u WHERE small + ? > 0 AND made = ?", "1", s -> {
      s.setString(1, "1");
      s.setTimestamp(2, made);
    });
  }

  static void updates() {
    expect("decimal", "1", () -> {
      var insert = db.prepareStatement("INSERT INTO u (price) VALUES (?)");
      insert.setBigDecimal(1, new BigDecimal("1.20"));
      return insert.executeUpdate();
    });
    expect("rollback", "2.70", () -> {
      var statement = db.createStatement();
      statement.execute("BEGIN");
      if (statement.executeUpdate("DELETE FROM u") != 2) return "a wrong count";
      statement.execute("ROLLBACK");
      return statement.executeQuery("SELECT sum(price) FROM u");
    });
  }

  static void metadata() throws SQLException {
    DatabaseMetaData about = db.getMetaData();
    for (Method method : DatabaseMetaData.class.getMethods()) {
      Class<?> type = method.getReturnType();
      if (method.getParameterCount() > 0 || !type.isPrimitive() && type != String.class) continue;
      try {
        method.invoke(about);
      } catch (ReflectiveOperationException error) {
        if (error.getCause() instanceof NullPointerException || error.getCause() instanceof ClassCastException)
          System.out.println(method.getName() + ": " + error.getCause());
      }
    }
    expect("transactions", "false", about::supportsTransactions);
    expect("outer joins", "true", about::supportsFullOuterJoins);
    expect("column", "DECIMAL", () -> {
      var columns = about.getColumns(null, null, "u", "price");
      return columns.next() ? columns.getString("TYPE_NAME") : null;
    });
  }

  public static void main(String[] url) throws Exception {
    db = DriverManager.getConnection(url[0]);
    db.createStatement().execute("SET TimeZone = 'Asia/Tokyo'");
    db.createStatement().execute("""
        CREATE TABLE u AS SELECT 'paid'::ENUM('new', 'paid') AS state, 1.50::DECIMAL(10, 2) AS price,
          TIMESTAMP '2020-01-01 10:00:00.123' AS made, made::TIMESTAMPTZ AS zoned,
          TIME '10:00:00' AS hour, 44::TINYINT AS small""");
    values();
    updates();
    metadata();
    for (int i = 0; i < 6; i++) {
      try (var other = DriverManager.getConnection(url[0]); var statement = other.createStatement()) {
        statement.executeQuery("SELECT 1").close();
      }
    }
    query("SELECT current_setting('TimeZone')", "Asia/Tokyo", s -> {});
    System.out.println("done");
    System.exit(0);
  }
}
