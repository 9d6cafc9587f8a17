#include "service/connections.hpp"

#include <fstream>
#include <sstream>

namespace scoter {

std::string read_pem(const std::filesystem::path& file) {
  std::ostringstream text;
  text << std::ifstream(file).rdbuf();
  if (text.view().find("-----BEGIN ") == std::string_view::npos)
    throw duckdb::IOException("Can't read a certificate or key in PEM form from \"%s\"",
                              file.string());
  return text.str();
}

void check_token(const std::string& token) {
  if (!std::ranges::all_of(token, [](char letter) { return letter > ' ' && letter <= '~'; })) {
    throw duckdb::InvalidInputException(
        "A token may hold only printable ASCII characters, and no spaces or line breaks");
  }
}

}  // namespace scoter
