#include "test/exec/secret_masker.h"

namespace cukiln::test {

void SecretMasker::mask_case(runner::CaseResult& result) const {
  for (std::string* text : {&result.name, &result.message, &result.output, &result.forgiven})
    *text = mask_text(*text);
  for (runner::Finding& finding : result.findings) {
    for (std::string* text : {&finding.what, &finding.kernel, &finding.place})
      *text = mask_text(*text);
  }
}

void SecretMasker::mask_job(runner::JobResult& result) const {
  for (std::string* text : {&result.reason, &result.hint, &result.output}) *text = mask_text(*text);
  for (std::string& note : result.notes) note = mask_text(note);
}

}  // namespace cukiln::test
