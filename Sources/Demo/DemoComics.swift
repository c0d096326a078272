import JSON

/// Made-up comics: two stick figures, one line each.
enum DemoComics {
    private static let strips: [(title: String, first: String, second: String, alt: String)] = [
        (
            "Backups", "We have backups.", "Have you restored one?",
            "The restore is scheduled for the day after we need it."
        ),
        ("Estimates", "It will take two days.", "Which two?", "They are not consecutive."),
        ("Cache", "I fixed it an hour ago.", "I still see the bug.", "You are both right, for another 23 hours."),
        ("Naming", "What does final v2 do?", "It calls final v3.", "Final v4 is only a comment that says sorry."),
        ("Exactly Once", "I will say this only once.", "I will say this only once.", "Acknowledgement pending."),
        ("Time Zones", "See you at noon.", "Whose noon?", "The meeting has been moved to all of them."),
        ("Small Change", "It is a one line change.", "Why is the line so long?", "It wraps around the building."),
        ("Monitoring", "All the lights are green.", "The lights are painted.", "The paint has five nines of uptime."),
        ("Queue", "We added a queue.", "Now we fail later.", "Your outage is important to us. Please hold."),
        (
            "Documentation", "The code explains itself.", "It asked for a lawyer.",
            "It has the right to remain undocumented."
        ),
        ("Benchmark", "It is ten times faster.", "Is the answer right?", "That is a separate benchmark."),
        ("Thread", "I read all the comments.", "And the article?", "There was an article?"),
    ]

    static var count: Int { strips.count }

    static func record(_ number: Int, base: String) -> JSONValue {
        let strip = strips[(number - 1) % count]
        return .fields([
            "num": JSONValue(number), "title": .string(strip.title), "alt": .string(strip.alt),
            "transcript": .string("[[Two figures are talking.]]\nFirst: \(strip.first)\nSecond: \(strip.second)"),
            "year": .string(String(2024 + (number - 1) / 12 % 1000)), "month": .string(String((number - 1) % 12 + 1)),
            "day": .string("9"), "img": .string("\(base)/xkcd/comics/\(number).png"),
        ])
    }

    static func picture(_ number: Int) -> [UInt8] {
        let strip = strips[(number - 1) % count]
        var canvas = Canvas(width: 640, height: 340, paper: (255, 255, 255), ink: (20, 20, 20))
        canvas.outline([(4, 4), (635, 4), (635, 335), (4, 335), (4, 4)])
        canvas.write(strip.first, x: 28, y: 28, scale: 4)
        canvas.write(strip.second, x: 616 - strip.second.count * 16, y: 76, scale: 4)
        canvas.outline([(150, 60), (178, 134)])
        canvas.outline([(470, 106), (452, 136)])
        for (x, gesture) in [(200, number % 3 * 22), (430, (number + 1) % 3 * 22)] {
            canvas.circle(x: x, y: 168, radius: 23)
            canvas.outline([(x, 191), (x, 256), (x - 24, 308)])
            canvas.outline([(x, 256), (x + 24, 308)])
            canvas.outline([(x - 32, 244), (x, 204), (x + 30, 232), (x + 52, 240 - gesture)])
        }
        canvas.write("Made up for the demo", x: 466, y: 316, scale: 2)
        return canvas.png
    }
}
