#include "sources/files/commit/s3_objects.hpp"

#include <boost/property_tree/xml_parser.hpp>
#include <duckdb/common/crypto/md5.hpp>
#include <duckdb/common/types/blob.hpp>

#include "base/parallel_for.hpp"

namespace scoter::s3 {
namespace {

using duckdb::RequestType;
using duckdb::StringUtil;
using Xml = boost::property_tree::ptree;

constexpr size_t kMostKeysToDelete = 1000;  // S3's limit for one request

Xml parse(const S3Client::Answer& answer) {
  // A store sends spaces while a long request runs.
  std::istringstream text(answer.body.substr(std::min(answer.body.find('<'), answer.body.size())));
  Xml document;
  boost::property_tree::read_xml(text, document);
  if (document.empty()) throw duckdb::IOException("The store's answer is empty");
  return document.front().second;
}

std::string text_of(const Xml& document) {
  std::ostringstream text;
  boost::property_tree::write_xml(text, document);
  return std::move(text).str();
}

std::string md5_of(const std::string& text) {
  duckdb::MD5Context md5;
  md5.Add(text);
  std::string digest(duckdb::MD5Context::MD5_HASH_LENGTH_BINARY, '\0');
  md5.Finish(duckdb::data_ptr_cast(digest.data()));
  return duckdb::Blob::ToBase64(digest);
}

S3Client::Request next_part(const Upload& upload) {
  return {RequestType::PUT_REQUEST,
          upload.url,
          {{"partNumber", std::to_string(upload.parts.size() + 1)}, {"uploadId", upload.id}}};
}

std::optional<Objects> list_or(const S3Client& client, const std::string& prefix, bool is_shallow,
                               bool must) {
  const auto [bucket, start] = split_bucket(prefix);
  S3Client::Request request{RequestType::GET_REQUEST,
                            bucket + "/",
                            {{"encoding-type", "url"}, {"list-type", "2"}, {"prefix", start}}};
  if (is_shallow) request.query["delimiter"] = "/";
  Objects objects;
  while (true) {
    const auto answer = must ? client.require(request) : client.ask(request);
    if (!answer.is_good()) return std::nullopt;
    const Xml page = parse(answer);
    const bool is_escaped = page.get("EncodingType", "") == "url";
    for (const auto& [name, entry] : page) {
      if (name != "Contents") continue;
      auto key = entry.get<std::string>("Key");
      if (is_escaped) key = StringUtil::URLDecode(key, /*plus_to_space=*/true);
      if (!key.ends_with('/'))  // which stands for a folder
        objects[key.substr(start.size())] = {entry.get<uint64_t>("Size"), entry.get("ETag", "")};
    }
    const auto next = page.get("NextContinuationToken", "");
    if (next.empty()) return objects;
    request.query["continuation-token"] = next;
  }
}

}  // namespace

std::optional<Objects> try_list(const S3Client& client, const std::string& prefix,
                                bool is_shallow) {
  return list_or(client, prefix, is_shallow, /*must=*/false);
}

Objects list(const S3Client& client, const std::string& prefix) {
  return list_or(client, prefix, /*is_shallow=*/false, /*must=*/true).value_or(Objects{});
}

void remove(const S3Client& client, const std::vector<std::string>& urls) {
  parallel_for((urls.size() + kMostKeysToDelete - 1) / kMostKeysToDelete, [&](size_t batch) {
    const size_t first = batch * kMostKeysToDelete;
    const auto own =
        std::span(urls).subspan(first, std::min(kMostKeysToDelete, urls.size() - first));
    Xml document;
    document.put("Delete.Quiet", "true");
    for (const auto& url : own)
      document.add("Delete.Object", "").put("Key", split_bucket(url).second);
    const auto body = text_of(document);
    const auto answer = client.ask({RequestType::POST_REQUEST,
                                    split_bucket(own[0]).first + "/",
                                    {{"delete", ""}},
                                    {{"content-md5", md5_of(body)}},
                                    body});
    // Each by itself gets its own retries, or its own error.
    if (!answer.is_good())
      parallel_for(own.size(),
                   [&](size_t i) { client.require({RequestType::DELETE_REQUEST, own[i]}); });
  });
}

void remove_below(const S3Client& client, const std::string& prefix) {
  std::vector<std::string> urls;
  for (const auto& [rest, object] : list(client, prefix)) urls.push_back(prefix + rest);
  remove(client, urls);
}

Upload Upload::start(const S3Client& client, std::string url) {
  const auto answer = client.require({RequestType::POST_REQUEST, url, {{"uploads", ""}}});
  return {std::move(url), parse(answer).get<std::string>("UploadId")};
}

void Upload::copy_from(const S3Client& client, const std::string& source, uint64_t bytes) {
  const uint64_t step = client.part_bytes();
  for (uint64_t first = 0; first < bytes; first += step) {
    auto request = next_part(*this);
    request.headers["x-amz-copy-source"] =
        StringUtil::URLEncode(source.substr(source.find("://") + 2), /*encode_slash=*/false);
    if (bytes > step) {
      request.headers["x-amz-copy-source-range"] =
          std::format("bytes={}-{}", first, std::min(first + step, bytes) - 1);
    }
    parts.push_back(parse(client.require(request)).get<std::string>("ETag"));
  }
  if (bytes == 0) parts.push_back(client.require(next_part(*this)).header("ETag"));
}

void Upload::read_from(const S3Client& client, duckdb::FileHandle& file) {
  const uint64_t bytes = file.GetFileSize();
  for (uint64_t first = 0; first < bytes || parts.empty(); first += client.part_bytes()) {
    auto request = next_part(*this);
    request.body.resize(std::min(client.part_bytes(), bytes - first));
    file.Read(request.body.data(), request.body.size(), first);
    parts.push_back(client.require(request).header("ETag"));
  }
}

bool Upload::complete(const S3Client& client) const {
  Xml document;
  for (size_t i = 0; i < parts.size(); ++i) {
    auto& part = document.add("CompleteMultipartUpload.Part", "");
    part.put("PartNumber", i + 1);
    part.put("ETag", parts[i]);
  }
  const S3Client::Request request{
      RequestType::POST_REQUEST, url, {{"uploadId", id}}, {}, text_of(document)};
  const auto answer = client.ask(request);
  if (answer.code == "NoSuchUpload") return false;
  if (!answer.is_good()) S3Client::fail(request, answer);
  return true;
}

void Upload::abort(const S3Client& client) const {
  if (!id.empty()) client.ask({RequestType::DELETE_REQUEST, url, {{"uploadId", id}}});
}

}  // namespace scoter::s3
