import Feeds
import Model
import Requests
import Sites

extension Job.Work {
    /// For every job but those of Hacker News, whose tasks the fetcher makes itself.
    package func task(retryBudget: Duration) -> any FetchTask {
        switch self {
        case .comic(let id): ComicTask(id: id, retryBudget: retryBudget)
        case .search(let query): SearchTask(query: query, retryBudget: retryBudget)
        case .feed(let job): FeedTask(job, retryBudget: retryBudget)
        case .items: preconditionFailure("The fetcher does not ask for these")
        }
    }
}
