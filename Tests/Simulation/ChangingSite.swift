import DemoUpstream
import Support

/// Changes the made-up site in each of the ways that the real one is known to.
struct ChangingSite {
    private let environment: Environment
    private var later: [(due: Moment, change: (Environment) -> Void)] = []

    init(environment: Environment) {
        self.environment = environment
        for _ in 0..<environment.random.number(in: 2...5) {
            environment.world.addStory(comments: environment.random.number(in: 0...10))
        }
        environment.world.comics = 2
    }

    mutating func change(silently maySilence: Bool) {
        run(dueBy: environment.now)
        guard environment.random.chance(0.2) else { return }
        let story = environment.random.pick(environment.world.top)
        let target = environment.random.pick(environment.world.subtree(story))
        let isSilent = maySilence && environment.random.chance(0.3)
        func announce(_ id: Int) { if !isSilent { environment.world.announce(id) } }
        switch environment.random.number(in: 1...14) {
        case 1...2: environment.world.addComment(under: target)  // Only `maxitem` tells of it.
        case 3:
            let kid = environment.world.addComment(under: target)
            environment.world.items[target]?.kids.removeAll { $0 == kid }
            soon { $0.world.items[target]?.kids.append(kid) }
        case 4:
            let kid = environment.world.addComment(under: target)
            environment.world.items[kid]?.text = "[delayed]"
            soon { $0.world.items[kid]?.text = "Here at last." }
        case 5:
            let kid = environment.world.addComment(under: target)
            environment.hidden.insert(kid)
            soon { $0.hidden.remove(kid) }
        case 6 where target != story:
            environment.world.delete(target)
            announce(target)
        case 7 where target != story && environment.world.items[target]?.text != "[delayed]":
            environment.world.items[target]?.text? += " Edited."
            announce(target)
        case 8:
            environment.world.items[target]?.kids.reverse()
            announce(target)
        case 9 where target != story:
            let home = environment.random.pick(environment.world.top)
            guard let parent = environment.world.items[target]?.parent, parent != home else { return }
            environment.world.items[parent]?.kids.removeAll { $0 == target }
            environment.world.items[target]?.parent = home
            environment.world.items[home]?.kids.append(target)
            for id in [target, parent, home] { announce(id) }
        case 10:
            if environment.world.top.count > 3 {
                environment.world.top.removeAll { $0 == story }
                if environment.random.chance(0.3) { soon { $0.world.top.append(story) } }
            }
            environment.world.addStory(comments: 2)
        default:
            environment.world.items[story]?.score? += 1
            announce(story)
        }
    }

    mutating func settle() { run(dueBy: .distantFuture) }

    private mutating func soon(_ change: @escaping (Environment) -> Void) {
        later.append((environment.now + .milliseconds(environment.random.number(in: 100...9000)), change))
    }

    private mutating func run(dueBy time: Moment) {
        for (due, change) in later where due <= time { change(environment) }
        later.removeAll { $0.due <= time }
    }
}
