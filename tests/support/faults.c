#include "tests/support/faults.h"

struct faults faults;

bool fault_strikes(struct fault_cue *cue) {
    if (cue->failing_count == 0) {
        return false;
    }
    if (cue->passing_count > 0) {
        cue->passing_count--;
        return false;
    }

    cue->failing_count--;
    faults.count++;
    return true;
}

bool faults_allow_allocations(bool may_fail) {
    bool could_fail = faults.may_allocations_fail;
    faults.may_allocations_fail = may_fail;
    return could_fail;
}

void faults_restore_allocations(const bool *could_fail) {
    faults.may_allocations_fail = *could_fail;
}
