// Distances between pairs of geoms. _native.pyi says what each public method gives.
//
// MuJoCo measures a pair only when bounds can't answer the question. Every test that skips a pair
// is written so that NaN fails it.
#pragma once

#include "joints.h"
#include "linkage.h"

class Distances {
public:
    // A geom, and the joints that move it but not the other geom of its pair.
    using Side = std::tuple<int, Indices>;
    // Its two sides, margin and share, and whether it is of one arm's own links, and convex.
    using PairSpec = std::tuple<size_t, size_t, double, double, bool, bool>;
    using Rows = std::tuple<Indices, Values, Matrix>;

    Distances(Linkage &linkage, Linkage &trial, const std::vector<Side> &sides,
              const std::vector<PairSpec> &pairs, double floor_share, double no_lever, double noise)
        : linkage_(linkage), trial_(trial), floor_share_(floor_share), no_lever_(no_lever),
          noise_(noise), error_(linkage.own_count()) {
        for (const auto &[geom, joints] : sides) {
            for (int joint : joints)
                linkage.lever(joint, geom); // it throws for an index out of range
            shapes_.push_back({geom, joints, Values(joints.size())});
        }
        for (auto [first, second, margin, share, is_own, is_convex] : pairs) {
            Pair pair{first, second, margin, share, is_own, is_convex, margin < 0};
            pair.rates.resize(linkage.own_count());
            linkage.centre(shapes_.at(first).geom); // these throw for an index out of range
            linkage.centre(shapes_.at(second).geom);
            pairs_.push_back(pair);
        }
    }

    std::tuple<Indices, List, List> survey(Values travel, const Values &measured, double zone) {
        error_ = subtract(measured, linkage_.own_position());
        for (size_t k = 0, n = common_size(error_.size(), travel); k < n; k++)
            travel[k] += std::abs(error_[k]);
        for (Shape &shape : shapes_) {
            shape.outline = linkage_.outline(shape.geom);
            for (size_t i = 0; i < shape.joints.size(); i++)
                shape.levers[i] = linkage_.lever(shape.joints[i], shape.geom);
        }
        Values reach = sweep(linkage_.most_driven(travel));
        Values slip = sweep(linkage_.most_driven(error_));
        Values peer_travel = sweep(linkage_.peer_travel);
        Values peer_speed = sweep(linkage_.peer_speed);
        Indices touching;
        List gaps;
        List peer_speeds;
        for (size_t p = 0; p < pairs_.size(); p++) {
            Pair &pair = pairs_[p];
            Bounds bounds = {-INF, -INF, INF};
            if (pair.is_convex)
                bounds = bound(shapes_[pair.first].outline, shapes_[pair.second].outline);
            pair.is_measured = false;
            pair.at_least = bounds.boxes;
            pair.at_most = bounds.centres;
            pair.slip = pair.sum(slip);
            pair.peer_travel = pair.sum(peer_travel);
            double room = (bounds.spheres - pair.peer_travel - zone) * pair.share;
            pair.is_near_touch = pair.may_touch && !(room >= pair.sum(reach));
            if (pair.is_near_touch) {
                touching.push_back(p);
                gaps.push_back(measure(pair).least);
                peer_speeds.push_back(pair.sum(peer_speed));
            }
        }
        return {touching, gaps, peer_speeds};
    }

    void set_touch_margin(double margin) {
        for (Pair &pair : pairs_) {
            if (pair.may_touch)
                pair.margin = margin;
        }
    }

    Indices own_links_within_margin() {
        Indices found;
        for (size_t p = 0; p < pairs_.size(); p++) {
            if (pairs_[p].is_own && is_nearer(pairs_[p], pairs_[p].margin))
                found.push_back(p);
        }
        return found;
    }

    Rows gaps(Values velocity, Values spread, double horizon) {
        double rounding = 0; // the most that leaving out small rates adds to a gap's closing
        for (size_t k = 0, n = common_size(velocity.size(), spread); k < n; k++)
            rounding += no_lever_ * std::abs(velocity[k]);
        Values speeds = sweep(linkage_.most_driven(spread));
        Values rates = linkage_.driven(velocity);
        for (size_t s = 0; s < shapes_.size(); s++) {
            int geom = shapes_[s].geom;
            Vec centre = linkage_.centre(geom);
            speeds[s] += linkage_.speed(shapes_[s].joints, rates, centre, linkage_.radius(geom));
        }
        Rows rows{Indices(), Values(), Matrix(error_.size())};
        std::get<Indices>(rows).reserve(pairs_.size());
        std::get<Values>(rows).reserve(pairs_.size());
        std::get<Matrix>(rows).values.reserve(pairs_.size() * error_.size());
        for (size_t p = 0; p < pairs_.size(); p++) {
            Pair &pair = pairs_[p];
            double closing = (pair.sum(speeds) + rounding) * horizon;
            if (!pair.is_near_touch && pair.spare(pair.at_least - pair.slip) >= closing)
                continue;
            measure(pair);
            add_row(rows, p, pair.spare(pair.least), pair.rates);
        }
        return rows;
    }

    Rows gaps_as_measured(const Values &measured, double within) {
        Rows rows{Indices(), Values(), Matrix(error_.size())};
        trial_.place_beside(linkage_, measured);
        for (size_t p = 0; p < pairs_.size(); p++) {
            if (pairs_[p].share == 1 || !is_nearer(pairs_[p], within))
                continue;
            Pair there = pairs_[p];
            linearise(trial_, there);
            double least = there.distance - std::max(dot(there.rates.data(), error_), 0.0);
            add_row(rows, p, there.spare(least), there.rates);
        }
        return rows;
    }

    std::tuple<Values, Values, Matrix, Matrix> contacts(const Indices &pairs) {
        Values distances;
        Values measured;
        Matrix points(3);
        Matrix normals(3);
        for (int p : pairs) {
            const Pair &pair = measure(pairs_.at(p));
            double normal[] = {pair.normal.x, pair.normal.y, pair.normal.z};
            distances.push_back(pair.distance);
            measured.push_back(pair.distance + dot(pair.rates.data(), error_));
            points.append(pair.ends);
            normals.append(normal);
        }
        return {distances, measured, points, normals};
    }

    std::tuple<double, double> intrusion(const Values &position, const Indices &together) {
        Values moves = sweep(linkage_.most_driven(subtract(position, linkage_.own_position())));
        bool is_placed = false;
        auto trial = [&]() -> const Linkage & {
            if (!is_placed)
                trial_.place_beside(linkage_, position);
            is_placed = true;
            return trial_;
        };
        auto depth = [&](Pair &pair) {
            double ends[6];
            return lowest(pair, measure(pair).distance) - distance(trial(), pair, ends);
        };
        double sum = 0;
        for (int p : together)
            sum += depth(pairs_.at(p));
        double deepest = 0;
        for (size_t p = 0; p < pairs_.size(); p++) {
            Pair &pair = pairs_[p];
            // The room above `lowest` grows with the distance, and so does `lowest` itself.
            if (pair.is_convex && pair.at_least - pair.sum(moves) >= lowest(pair, pair.at_least))
                continue;
            if (std::find(together.begin(), together.end(), int(p)) != together.end())
                continue;
            if (pair.is_convex && at_least(trial(), pair) >= lowest(pair, pair.at_most))
                continue;
            measure(pair);
            if (pair.distance - pair.sum(moves) >= lowest(pair, pair.distance))
                continue;
            if (!(at_least(trial(), pair) >= lowest(pair, pair.distance)))
                deepest = worse(deepest, depth(pair));
        }
        return {deepest, worse(0, sum)};
    }

private:
    static constexpr double FARTHEST = 10; // m; MuJoCo gives this for any greater distance
    static constexpr double LARGER = 3;

    struct Shape {
        int geom;
        Indices joints;
        Values levers;
        Outline outline = {};
    };

    struct Pair {
        size_t first;
        size_t second;
        double margin;
        double share;
        bool is_own;
        bool is_convex;
        bool may_touch;

        // From the last survey.
        double at_least = -INF;
        double at_most = INF;
        double slip = 0; // the most by which the joints' error can change the distance
        double peer_travel = 0;
        bool is_near_touch = false;
        bool is_measured = false;

        // Once it is measured.
        double distance = 0;
        double least = 0; // as placed or as the joints really are, whichever is less
        double ends[6] = {};
        Vec normal = {};
        Values rates = {};

        double sum(const Values &by_shape) const { return by_shape[first] + by_shape[second]; }
        double spare(double gap) const { return (gap - margin - peer_travel) * share; }
    };

    // Two that a pair's distance is not below, and one that it is not above.
    struct Bounds {
        double spheres;
        double boxes;
        double centres;
    };

    // For each shape, the most that it moves when the model's joints move by these amounts.
    Values sweep(const Values &amounts) const {
        Values moves(shapes_.size());
        for (size_t s = 0; s < shapes_.size(); s++) {
            const Shape &shape = shapes_[s];
            double sum = 0;
            for (size_t i = 0; i < shape.joints.size(); i++)
                sum += shape.levers[i] * amounts[shape.joints[i]];
            moves[s] = sum;
        }
        return moves;
    }

    static Bounds bound(const Outline &first, const Outline &second) {
        Vec between = second.centre - first.centre;
        double centres = between.length();
        double spheres = centres - first.radius - second.radius;
        if (centres == 0)
            return {spheres, spheres, centres};
        double apart = (second.middle - first.middle).dot(between);
        double boxes = (apart - first.extent(between) - second.extent(between)) / centres;
        // The line between the centres says little about a wall or a table top.
        const Outline &large = first.radius < second.radius ? second : first;
        const Outline &small = first.radius < second.radius ? first : second;
        if (large.radius > LARGER * small.radius) {
            double to_box = large.distance_to(small.centre);
            if (to_box > 0)
                boxes = std::max(boxes, to_box - small.radius);
        }
        return {spheres, std::max(spheres, boxes), centres};
    }

    double at_least(const Linkage &placed, const Pair &pair) const {
        if (!pair.is_convex)
            return -INF;
        int first = shapes_[pair.first].geom;
        int second = shapes_[pair.second].geom;
        return bound(placed.outline(first), placed.outline(second)).boxes;
    }

    double distance(const Linkage &placed, const Pair &pair, double ends[6]) const {
        return placed.distance(shapes_[pair.first].geom, shapes_[pair.second].geom, FARTHEST, ends);
    }

    void linearise(const Linkage &placed, Pair &pair) const {
        pair.distance = distance(placed, pair, pair.ends);
        Vec point = Vec::at(pair.ends);
        Vec between = Vec::at(pair.ends + 3) - point;
        pair.normal = pair.distance == 0 ? between : between * (1 / pair.distance);
        std::fill(pair.rates.begin(), pair.rates.end(), 0);
        placed.add_rates(shapes_[pair.first].joints, point, pair.normal * -1, pair.rates);
        placed.add_rates(shapes_[pair.second].joints, point, pair.normal, pair.rates);
        for (double &rate : pair.rates) {
            if (std::abs(rate) < no_lever_)
                rate = 0;
        }
    }

    const Pair &measure(Pair &pair) {
        if (!pair.is_measured) {
            linearise(linkage_, pair);
            pair.least = pair.distance + std::min(dot(pair.rates.data(), error_), 0.0);
            pair.is_measured = true;
        }
        return pair;
    }

    bool is_nearer(Pair &pair, double limit) {
        return !(pair.at_least - pair.slip >= limit) && measure(pair).least < limit;
    }

    // How near this device may bring a pair that is this far apart now.
    double lowest(const Pair &pair, double distance) const {
        double floor = pair.margin - std::abs(pair.margin) * floor_share_;
        return distance - std::max(distance - floor, 0.0) * pair.share - noise_;
    }

    static void add_row(Rows &rows, int pair, double spare, const Values &rates) {
        std::get<Indices>(rows).push_back(pair);
        std::get<Values>(rows).push_back(spare);
        std::get<Matrix>(rows).append(rates.data());
    }

    Linkage &linkage_;
    Linkage &trial_;
    double floor_share_;
    double no_lever_;
    double noise_;
    Values error_; // from where the device is placed to where it is
    std::vector<Shape> shapes_;
    std::vector<Pair> pairs_;
};
