// The kinds of server that a Remote can use.
#pragma once
#include "store/remote.h"

namespace cukiln::store {

Transport folder_transport(const fs::path& folder);
/// GET and PUT under `url`, making WebDAV collections where the server wants them.
Transport http_transport(const std::string& url);
/// `place` is "bucket" or "bucket/prefix".
Transport s3_transport(const std::string& place);
/// Where Amazon keeps a bucket.
std::string aws_bucket_url(const std::string& bucket, const std::string& region);

}  // namespace cukiln::store
