// Counts, for each joint, how often a filter has changed it. _native.pyi says what it gives.
#pragma once

#include <tuple>

#include "values.h"

class Changes {
  public:
    using Row = std::tuple<size_t, double, double, size_t>;

    Changes(size_t joints, double least) : least(least), joints(joints) {}

    bool add(const Values &requested, const Values &sent) {
        bool has_changed = false;
        for (size_t j = 0, n = common_size(joints.size(), requested, sent); j < n; j++) {
            if (std::abs(requested[j] - sent[j]) > least) {
                joints[j] = {requested[j], sent[j], joints[j].count + 1};
                has_changed = true;
            }
        }
        return has_changed;
    }

    std::vector<Row> rows() const {
        std::vector<Row> result;
        for (size_t j = 0; j < joints.size(); j++) {
            if (joints[j].count)
                result.emplace_back(j, joints[j].requested, joints[j].sent, joints[j].count);
        }
        return result;
    }

  private:
    struct Joint {
        double requested = 0;
        double sent = 0;
        size_t count = 0;
    };

    double least;
    std::vector<Joint> joints;
};
