import java.net.InetSocketAddress;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Consumer;
import org.apache.iceberg.inmemory.InMemoryCatalog;
import org.apache.iceberg.rest.HTTPRequest;
import org.apache.iceberg.rest.RESTCatalogAdapter;
import org.apache.iceberg.rest.RESTCatalogServlet;
import org.apache.iceberg.rest.RESTResponse;
import org.apache.iceberg.rest.responses.ErrorResponse;
import org.apache.iceberg.rest.responses.LoadTableResponse;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.servlet.ServletContextHandler;
import org.eclipse.jetty.servlet.ServletHolder;

/**
 * Apache's REST catalog on a free port, whose address it prints. Its arguments are the warehouse,
 * and then each NAME=VALUE that it vends with a table. It ends with its standard input.
 */
public class Catalog {
  public static void main(String[] arguments) throws Exception {
    Map<String, String> vended = new HashMap<>();
    for (int i = 1; i < arguments.length; i++) {
      String[] parts = arguments[i].split("=", 2);
      vended.put(parts[0], parts[1]);
    }
    InMemoryCatalog catalog = new InMemoryCatalog();
    catalog.initialize("tests", Map.of("warehouse", arguments[0]));
    RESTCatalogAdapter adapter =
        new RESTCatalogAdapter(catalog) {
          @Override
          protected <T extends RESTResponse> T execute(
              HTTPRequest request,
              Class<T> type,
              Consumer<ErrorResponse> errors,
              Consumer<Map<String, String>> headers) {
            T answer = super.execute(request, type, errors, headers);
            if (answer instanceof LoadTableResponse table) table.config().putAll(vended);
            return answer;
          }
        };
    ServletContextHandler handler = new ServletContextHandler();
    handler.addServlet(new ServletHolder(new RESTCatalogServlet(adapter)), "/*");
    Server server = new Server(new InetSocketAddress("127.0.0.1", 0));
    server.setHandler(handler);
    server.start();
    System.out.println("http://127.0.0.1:" + server.getURI().getPort());
    System.in.read();
    System.exit(0);
  }
}
